# Budgets
- finds: warning cause disruption-budget-blocks-drain@poddisruptionbudget/shop/web
  cites: "Min available: 1   Allowed disruptions: 0   Healthy: 1 of 1, 1 required"
  fault:
    Node//worker: {spec.unschedulable: true}
    PodDisruptionBudget/shop/web: &budget
      spec: {minAvailable: 1, selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
      status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}
  lookalike: {Node//worker: {spec.unschedulable: false}}
- finds: error cause disruption-budget-blocks-drain@poddisruptionbudget/shop/web
  cites: it is being removed, and the budget keeps 1 pod on it
  fault:
    Node//worker: {spec.taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}
    PodDisruptionBudget/shop/web: *budget
  lookalike: {PodDisruptionBudget/shop/web: {spec.selector: null}}
# A drain that goes well: the replacement of the first pod is starting.
- finds: warning cause disruption-budget-blocks-drain@poddisruptionbudget/shop/web
  cites: web-2-b 0/1 Running
  fault:
    Node//worker: {spec.unschedulable: true}
    PodDisruptionBudget/shop/web: {like: *budget, status.expectedPods: 2}
    Pod/shop/web-2-b:
      like: Pod/shop/web-2-a
      spec.nodeName: master
      status.conditions: []
      status.containerStatuses.0.ready: false
    ReplicaSet/shop/web-1: null
  lookalike: {Pod/shop/web-2-b: {metadata.creationTimestamp: "2026-04-02T11:59:30Z"}}
- finds: warning cause disruption-budget-blocks-drain@poddisruptionbudget/shop/all
  cites: "more than one budget selects it: all, web"
  fault:
    Node//worker: {spec.unschedulable: true}
    PodDisruptionBudget/shop/web: {like: *budget, status.disruptionsAllowed: 1}
    PodDisruptionBudget/shop/all: {like: PodDisruptionBudget/shop/web, spec.selector: {}}
  lookalike: {PodDisruptionBudget/shop/all: null}
- finds: error cause disruption-budget-blocks-drain@poddisruptionbudget/shop/web
  cites: error when evicting
  log: 'error when evicting pods/"web-2-a" -n "shop" (will retry after 5s): Cannot evict pod as it would violate the pod''s disruption budget.'
  fault:
    Node//worker: {spec.unschedulable: true}
    PodDisruptionBudget/shop/web: *budget
  lookalike: {Pod/shop/web-2-a: {metadata.ownerReferences: [{kind: DaemonSet, name: web}]}}

# CronJobs
- finds: warning cause cronjob-suspended@cronjob/shop/backup
  cites: it has skipped 3 runs since 2026-03-31T03:00:00Z
  fault:
    CronJob/shop/backup: &nightly
      metadata.creationTimestamp: "2026-01-05T09:00:00Z"
      spec: {schedule: "0 3 * * *", suspend: true}
      status: {lastScheduleTime: "2026-03-30T03:00:00Z"}
  lookalike: {CronJob/shop/backup: {status: {}}}
- finds: info cause cronjob-suspended@cronjob/shop/backup
  cites: "Suspend: true"
  fault: {CronJob/shop/backup: {like: *nightly, status.lastScheduleTime: "2026-04-02T03:00:00Z"}}
  lookalike: {CronJob/shop/backup: {spec.suspend: false}}
- finds: warning symptom cronjob-missed-schedule@cronjob/shop/backup
  cites: "Time zone: Asia/Tokyo   Starting deadline: 5s"
  fault:
    CronJob/shop/backup:
      spec: {schedule: "0 18 * * *", timeZone: Asia/Tokyo, startingDeadlineSeconds: 5}
      status: {lastScheduleTime: "2026-04-01T09:00:00Z"}
  lookalike:
    CronJob/shop/backup: {spec.timeZone: America/Chicago, status.lastScheduleTime: "2026-04-01T23:00:00Z"}
# The Job was saved after its CronJob.
- finds: warning symptom cronjob-missed-schedule@cronjob/shop/backup
  cites: "Last schedule: 3d9h ago"
  fault: {CronJob/shop/backup: {like: *nightly, spec.suspend: false}}
  lookalike:
    Job/shop/backup-2:
      metadata: {creationTimestamp: "2026-04-02T03:00:00Z", ownerReferences: [{kind: CronJob, name: backup}]}
- finds: error symptom cronjob-still-running@cronjob/shop/backup
  cites: it has been running for 6h; the longest earlier run took 4m
  fault:
    CronJob/shop/backup: &hourly
      spec: {schedule: "@hourly", concurrencyPolicy: Forbid}
      status: {lastScheduleTime: "2026-04-02T06:00:00Z", active: [{kind: Job, name: backup-2}]}
    Job/shop/backup-2: &running
      metadata: {creationTimestamp: "2026-04-02T06:00:00Z", ownerReferences: [{kind: CronJob, name: backup}]}
      status.active: 1
    Job/shop/backup-1:
      like: Job/shop/backup-2
      metadata.creationTimestamp: "2026-04-02T01:00:00Z"
      status: {conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-04-02T01:04:00Z"}]}
  # Its runs always take hours.
  lookalike: {Job/shop/backup-1: {status.conditions.0.lastTransitionTime: "2026-04-02T05:50:00Z"}}
- finds: warning symptom cronjob-still-running@cronjob/shop/backup
  cites: it has skipped 5 runs
  fault: {CronJob/shop/backup: *hourly, Job/shop/backup-2: *running}
  lookalike: {CronJob/shop/backup: {spec.schedule: "0 6,11 * * *"}}

# Autoscalers
- finds: warning cause hpa-at-maximum@horizontalpodautoscaler/shop/web
  cites: "Max replicas: 4   cpu: 190%/70%"
  fault:
    HorizontalPodAutoscaler/shop/web: &limited
      spec:
        scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
        maxReplicas: 4
        metrics: [{type: Resource, resource: {name: cpu, target: {averageUtilization: 70}}}]
      status:
        currentReplicas: 4
        currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 190}}}]
        conditions:
          - {type: ScalingActive, status: "True"}
          - {type: ScalingLimited, status: "True", reason: TooManyReplicas}
  lookalike: {HorizontalPodAutoscaler/shop/web: {spec.minReplicas: 4}}
- finds: warning cause hpa-at-maximum@horizontalpodautoscaler/shop/web
  cites: ScalingLimited=True TooManyReplicas
  fault: {HorizontalPodAutoscaler/shop/web: *limited}
  lookalike: {HorizontalPodAutoscaler/shop/web: {status.conditions.0.status: "False"}}
- finds: warning cause hpa-at-maximum@horizontalpodautoscaler/shop/web
  cites: "cpu: 95%/50%"
  fault:
    HorizontalPodAutoscaler/shop/web:
      spec: {maxReplicas: 4, targetCPUUtilizationPercentage: 50}
      status: {currentReplicas: 4, currentCPUUtilizationPercentage: 95}
  lookalike: {HorizontalPodAutoscaler/shop/web: {status.currentCPUUtilizationPercentage: 53}}

# Helm
- finds: error symptom helm-release-failed@secret/shop/sh.helm.release.v1.web.v9
  cites: "Release: web   Revision: 9   Status: failed"
  fault:
    Secret/shop/sh.helm.release.v1.web.v9: &failed
      metadata.creationTimestamp: "2026-04-02T11:40:00Z"
      metadata.labels: {owner: helm, name: web, version: "9", status: failed}
  lookalike:
    Secret/shop/sh.helm.release.v1.web.v10:
      metadata.labels: {owner: helm, name: web, version: "10", status: deployed}
- finds: warning symptom helm-release-failed@configmap/shop/sh.helm.release.v1.web.v9
  cites: "Status: failed"
  fault:
    ConfigMap/shop/sh.helm.release.v1.web.v9: {like: *failed, metadata.creationTimestamp: "2026-02-01T08:00:00Z"}
  lookalike: {ConfigMap/shop/sh.helm.release.v1.web.v9: {metadata.labels.owner: payments}}
- finds: error cause helm-operation-in-progress@secret/shop/sh.helm.release.v1.web.v9
  cites: "Status: pending-upgrade"
  fault:
    Secret/shop/sh.helm.release.v1.web.v9:
      metadata.creationTimestamp: "2026-04-02T10:00:00Z"
      metadata.labels: {owner: helm, name: web, version: "9", status: pending-upgrade}
  lookalike: {Secret/shop/sh.helm.release.v1.web.v9: {metadata.creationTimestamp: "2026-04-02T11:58:00Z"}}

# Namespaces
- finds: error cause finalizer-blocks-deletion@configmap/attic/ledger
  cites: it can't be deleted until configmap/ledger is gone
  fault:
    Namespace//attic: &deleted
      metadata.deletionTimestamp: "2026-04-02T11:00:00Z"
      status.conditions:
        - {type: NamespaceFinalizersRemaining, status: "True", lastTransitionTime: "2026-04-02T11:00:05Z"}
    ConfigMap/attic/ledger:
      metadata: {deletionTimestamp: "2026-04-02T11:00:05Z", finalizers: [example.test/archive]}
    # It only waits for other objects.
    Deployment/attic/old:
      metadata: {deletionTimestamp: "2026-04-02T11:58:00Z", finalizers: [foregroundDeletion]}
  lookalike:
    Namespace//attic: {metadata.deletionTimestamp: "2026-04-02T11:59:50Z"}
    ConfigMap/attic/ledger: {metadata.deletionTimestamp: "2026-04-02T11:59:55Z"}
- finds: error cause namespace-stuck-terminating@namespace/attic
  cites: "Status: Terminating (lasts 60m)"
  fault: {Namespace//attic: *deleted}
  # Its last pod has an hour to stop.
  lookalike:
    Pod/attic/slow: {like: Pod/shop/client, metadata.deletionTimestamp: "2026-04-02T12:00:05Z"}
- finds: error cause finalizer-blocks-deletion@namespace/attic
  cites: "Finalizers: [example.test/project]"
  fault:
    Namespace//attic:
      metadata: {deletionTimestamp: "2026-04-02T11:00:00Z", finalizers: [example.test/project]}
  lookalike: {Namespace//attic: {metadata.deletionTimestamp: null}}
