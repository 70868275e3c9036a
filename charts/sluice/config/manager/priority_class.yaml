apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: sluice
value: 1000000000 # the highest below the system's own classes
description: Keeps Sluice running on a full cluster, since annotated workloads get no new Pods without it.
