# Written by the release 4578c91. Never edit this file.
- seen: f7a2833ef95c89c8
  target: configmap/conf
- seen: e3b0c44298fc1c14
  target: configmap/empty
- target: configmap/absent
- seen: raw-uid/3
  target: dataset/raw
- target: dataset/new
- seen: load-uid/12
  target: operation/load
