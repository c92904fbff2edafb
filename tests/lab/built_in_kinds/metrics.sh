# Serves the external metrics API on the lab's node, with one metric that is always 3.
if [ "${1:-}" != answer ]; then
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=metrics -keyout "$0.key" -out "$0.crt"
  exec socat "OPENSSL-LISTEN:8443,bind=10.200.0.1,fork,reuseaddr,verify=0,cert=$0.crt,key=$0.key" "EXEC:sh $0 answer"
fi
read -r _ path _
while read -r header && [ ${#header} -gt 1 ]; do :; done
api=external.metrics.k8s.io/v1beta1 code=200
case $path in
  */backlog*) body='{"apiVersion":"'$api'","kind":"ExternalMetricValueList","items":[{"metricName":"backlog","value":"3"}]}' ;;
  "/apis/$api"*) body='{"apiVersion":"v1","kind":"APIResourceList","groupVersion":"'$api'","resources":[{"name":"backlog","namespaced":true,"kind":"ExternalMetricValueList","verbs":["get"]}]}' ;;
  *) body='{}' code=404 ;;
esac
printf 'HTTP/1.1 %s -\r\nContent-Type: application/json\r\nContent-Length: %s\r\nConnection: close\r\n\r\n%s' $code ${#body} "$body"
