# cause: Secret token-key was rotated and only issuer was restarted; vault still verifies with the old key and rejects every token
# object: (secret/$NS/token-key|deployment/$NS/vault)
# words: (?i)secret.*(chang|edit|rotat|newer|updat)|rotat|stale|old (value|key)|signature|key.*mismatch
# wait: 40
k create secret generic token-key --from-literal=key=spring-key
python_service vault KEY=@token-key/key LOG_FORMAT=logfmt <<'END'
import hashlib
from service import *
@route("GET /documents/")
def document(token):
    if token != hashlib.sha1(setting("KEY").encode()).hexdigest()[:10]:
        log("warning", "token rejected", reason="signature is invalid", iss="issuer")
        raise Reply(401)
serve()
END
python_service issuer KEY=@token-key/key VAULT_URL=http://vault:8080 <<'END'
import hashlib
from service import *
@route("GET /files/")
def files(_):
    call(setting("VAULT_URL") + "/documents/" + hashlib.sha1(setting("KEY").encode()).hexdigest()[:10])
@every(15)
def export():
    log("error", "could not export traces", error="dial tcp 127.0.0.1:4317: connect: connection refused")
serve()
END
ready; traffic http://issuer:8080 'GET /files/*' 2; steady 45
k patch secret token-key -p '{"stringData": {"key": "summer-key"}}'
k rollout restart deploy/issuer; ready
expect_log vault 'signature is invalid'
