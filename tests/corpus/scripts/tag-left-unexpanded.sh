# cause: a pipeline set the image of StatefulSet ledger with the variable ${GIT_SHA} unexpanded, which is no valid image name
# object: statefulset/$NS/ledger
# words: (?i)invalid.?(image|reference)|image.*(invalid|not valid|malformed|pars)|GIT_SHA
# wait: 30
KIND=StatefulSet python_service ledger <<'END'
from service import route, serve
route("GET /balance/")(lambda number: {"cents": 120})
serve()
END
web s/api:8080/ledger:8080/; ready; traffic http://web:8080 'GET /balance/*' 2; steady 15
k set image sts/ledger "ledger=lab.test/$NS/ledger:"'${GIT_SHA}'
expect_event 'invalid reference format|InvalidImageName'
