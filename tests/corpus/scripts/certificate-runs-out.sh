# cause: the TLS certificate of cardvault expired; payments refuses to talk to it, and checkout fails
# object: (deployment|service)/$NS/(cardvault|payments)|pod/$NS/(cardvault|payments)-.*|secret/$NS/cardvault-tls
# words: (?i)cert|tls|x509|ssl
# wait: 40
(cd "$WORK"; touch index; echo 01 >serial
printf '%s\n' '[ca]' default_ca=own '[own]' database=index serial=serial new_certs_dir=. default_md=sha256 policy=any '[any]' commonName=supplied >ca.conf
openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=cardvault -keyout key.pem -out request.pem
openssl ca -batch -notext -config ca.conf -selfsign -keyfile key.pem -in request.pem -out cert.pem \
  -startdate "$(date -ud '-90 days' +%y%m%d%H%M%SZ)" -enddate "$(date -ud '+100 seconds' +%y%m%d%H%M%SZ)")
k create secret tls cardvault-tls --cert "$WORK/cert.pem" --key "$WORK/key.pem"
config cardvault 'nginx.conf=daemon off; user nobody nogroup; error_log stderr warn; events {} http { access_log /dev/stdout;
  server { listen 8443 ssl; ssl_certificate /tls/tls.crt; ssl_certificate_key /tls/tls.key; return 200; } }'
PORT=8443 PATCH='spec: {template: {spec: {volumes: [{name: tls, secret: {secretName: cardvault-tls}}], containers: [{name: cardvault, volumeMounts: [{name: tls, mountPath: /tls}]}]}}}' \
  workload cardvault lab.test/nginx:1 '[sh, -c, "mkdir -p /var/lib/nginx; exec nginx -e stderr -c /etc/config/nginx.conf"]'
config payments "ca.pem=$(<"$WORK/cert.pem")"
python_service payments VAULT_URL=https://cardvault:8443/tokens LOG_FORMAT=text TRACEBACKS=yes <<'END'
import ssl, urllib.request
from service import *
trust = ssl.create_default_context(cafile="/etc/config/ca.pem")
route("POST /charge")(lambda _: urllib.request.urlopen(setting("VAULT_URL"), context=trust, timeout=5).status)
serve()
END
python_service checkout <<'END'
from service import *
route("POST /pay")(lambda _: len(call("http://payments:8080/charge", "POST")))
route("GET /basket")(lambda _: [])
serve()
END
ready; traffic http://checkout:8080 'POST /pay,GET /basket' 2; steady 20
k annotate deploy checkout reviewed=january
expect_log payments 'certificate has expired'
