# cause: none: a release of fares answered 500 for twenty seconds and was rolled back; all has been well for two minutes
# object: none
# wait: 125
python_service fares TRACEBACKS=yes LOG_FORMAT=text <<'END'
from service import *
route("GET /fares/")(lambda _: {"adult": 280}["adult"])
serve()
END
web s/api:8080/fares:8080/; ready; traffic http://web:8080 'GET /fares/*' 2; steady 20
release fares 1.1.0 's/\["adult"\]/["grown-up"]/'; ready; sleep 20
k rollout undo deploy/fares; ready
