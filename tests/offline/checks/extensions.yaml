- finds: error cause webhook-service-missing@validatingwebhookconfiguration/guard
  cites: "pods.guard.example.test: Service: shop/guard:443   Failure policy: Fail   Rules: CREATE pods"
  fault:
    ValidatingWebhookConfiguration//guard: &guard
      webhooks:
        - name: pods.guard.example.test
          failurePolicy: Fail
          clientConfig: {service: {namespace: shop, name: guard}}
          rules: [{operations: [CREATE], apiGroups: [""], resources: [pods]}]
  lookalike:
    ValidatingWebhookConfiguration//guard: {webhooks.0.clientConfig: {url: "https://guard.example.test/"}}
- finds: error cause webhook-service-missing@mutatingwebhookconfiguration/guard
  cites: it does not exist
  fault:
    Namespace//shop: {metadata.labels: {guarded: "yes"}}
    MutatingWebhookConfiguration//guard: {like: *guard, webhooks.0.namespaceSelector.matchLabels: {guarded: "yes"}}
  lookalike: {Namespace//shop: {metadata.labels: {}}}
# These three may never be called.
- finds: warning cause webhook-service-missing@validatingwebhookconfiguration/guard
  cites: CREATE widgets
  fault:
    ValidatingWebhookConfiguration//guard:
      like: *guard
      webhooks.0.rules: [{operations: [CREATE], apiGroups: [gone.example.test], resources: [widgets]}]
  lookalike: {ValidatingWebhookConfiguration//guard: {webhooks.0.rules: []}}
- finds: warning cause webhook-service-missing@validatingwebhookconfiguration/guard
  cites: it does not exist
  fault:
    ValidatingWebhookConfiguration//guard: {like: *guard, webhooks.0.objectSelector.matchLabels: {app: nobody}}
  lookalike: &sound
    ValidatingWebhookConfiguration//guard: {webhooks.0.clientConfig.service: {namespace: shop, name: web, port: 80}}
- finds: warning cause webhook-service-missing@validatingwebhookconfiguration/guard
  cites: it does not exist
  fault:
    ValidatingWebhookConfiguration//guard: {like: *guard, webhooks.0.matchConditions: [{name: rarely}]}
  lookalike: *sound
- finds: warning cause webhook-failing-open@validatingwebhookconfiguration/guard
  cites: "Failure policy: Ignore"
  fault: {ValidatingWebhookConfiguration//guard: {like: *guard, webhooks.0.failurePolicy: Ignore}}
  lookalike: *sound
- finds: error cause webhook-call-failed@validatingwebhookconfiguration/guard
  cites: it has no port 443
  fault: {ValidatingWebhookConfiguration//guard: {like: *guard, webhooks.0.clientConfig.service.name: web}}
  lookalike: *sound
- finds: error cause webhook-no-endpoints@validatingwebhookconfiguration/guard
  cites: "Endpoints: <none>"
  fault:
    ValidatingWebhookConfiguration//guard: *guard
    Service/shop/guard: {spec.ports: [{port: 443}], metadata.ownerReferences: [{kind: Cluster, name: guard}]}
    Endpoints/shop/guard: {subsets: []}
  lookalike: {Endpoints/shop/guard: {subsets: [{addresses: [{ip: 192.0.2.7}]}]}}
- finds: error cause webhook-scaled-to-zero@deployment/shop/parked
  cites: "Replicas: 0 desired"
  fault:
    ValidatingWebhookConfiguration//guard: *guard
    Service/shop/guard: {spec: {selector: {app: parked}, ports: [{port: 443}]}}
  lookalike: {ValidatingWebhookConfiguration//guard: {webhooks.0.failurePolicy: Ignore}}

- finds: error cause apiservice-orphaned@apiservice/v1.sales.example.test
  cites: Available=False ServiceNotFound
  fault:
    APIService//v1.sales.example.test: &sales
      spec.service: {namespace: shop, name: sales}
      status.conditions: [{type: Available, status: "False", reason: ServiceNotFound}]
  lookalike: &available
    APIService//v1.sales.example.test: {status.conditions: [{type: Available, status: "True", reason: Passed}]}
- finds: error cause apiservice-unavailable@apiservice/v1.sales.example.test
  cites: Available=False ServicePortError
  fault: {APIService//v1.sales.example.test: {like: *sales, status.conditions.0.reason: ServicePortError}}
  lookalike: *available
