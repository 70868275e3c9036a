apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.sluice.dev_Dataset: &health |
    local status = obj.status or {}
    if (status.observedGeneration or -1) < (obj.metadata.generation or 0) then
      return {status = "Progressing", message = "Sluice has not seen the latest spec"}
    end
    local health = {Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded"}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" and health[condition.type] then
        return {status = health[condition.type], message = condition.message}
      end
    end
    return {status = "Progressing", message = "Sluice has not reported yet"}
  resource.customizations.health.sluice.dev_Operation: *health
  resource.customizations.health.sluice.dev_PoolSet: *health
  resource.customizations.health.sluice.dev_StatusCheck: *health
