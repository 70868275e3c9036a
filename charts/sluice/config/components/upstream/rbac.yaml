apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-upstream
  labels:
    app.kubernetes.io/name: sluice
    sluice.dev/aggregate-to-reader: "true"
rules:
  - apiGroups: [data.fluid.io]
    resources: [databackups, dataloads, datamigrates, dataprocesses, datasets]
    verbs: [get, list, watch]
  - apiGroups: [controller.azure.github.com]
    resources: [appdeployments, operations]
    verbs: [get, list, watch]
  - apiGroups: [doris.selectdb.com]
    resources: [dorisclusters]
    verbs: [get, list, watch]
  - apiGroups: [disaggregated.cluster.doris.com]
    resources: [dorisdisaggregatedclusters]
    verbs: [get, list, watch]
  - apiGroups: [chaos-mesh.org]
    resources: [statuschecks, workflows]
    verbs: [get, list, watch]
  - apiGroups: [cstor.openebs.io]
    resources: [cstorpoolclusters]
    verbs: [get, list, watch]
