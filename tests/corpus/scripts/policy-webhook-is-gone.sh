# cause: policy-check, which backs an admission webhook that fails closed, was scaled to zero; tickets can't replace its pod
# object: validatingwebhookconfiguration/.*$NS.*|(deployment|service)/$NS/policy-check
# words: (?i)webhook|admission|policy-check.*(zero|\b0\b|no (ready )?(endpoint|pod|replica))
PORT=8443 workload policy-check lab.test/busybox:1 '[httpd, -f, -p, "8443"]'
python_service tickets <<'END'
from service import *
route("GET /tickets/")(lambda _: [])
serve()
END
web s/api:8080/tickets:8080/; ready; traffic http://web:8080 'GET /tickets/*' 1; ready
apply_global <<END
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS-policy}
webhooks:
  - name: pods.policy.example.test
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 3
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    clientConfig: {service: {namespace: $NS, name: policy-check, port: 8443}}
END
sleep 15; k scale deploy policy-check --replicas 0; sleep 15
k delete pod -l app=tickets
expect_event 'failed calling webhook'
