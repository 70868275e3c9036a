apiVersion: v2
name: sluice
description: An admission webhook that says at apply time why a workload will not start
type: application
# make release sets both versions.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.31.0-0"
home: https://github.com/sluice-gate/sluice
keywords: [admission, webhook, validation]
