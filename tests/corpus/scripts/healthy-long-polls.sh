# cause: none: long polls are held for seconds by design, and impatient clients hang up, which gives 499s and broken pipes at a steady rate
# object: none
# wait: 45
python_service chat LOG_FORMAT=text <<'END'
import random, time
from service import route, serve
route("GET /poll/")(lambda _: time.sleep(random.choice([0.2, 2, 6, 6])))
route("POST /say/")(lambda _: "ok")
serve()
END
web 's/api:8080/chat:8080/; s/read_timeout 8s/read_timeout 60s/'; ready
python_service phones <<'END'
import contextlib, random, threading
from urllib.request import urlopen
from service import every, serve
def visit():
    with contextlib.suppress(OSError):
        urlopen(f"http://web:8080/say/{random.randint(1, 9)}", b"", timeout=10).close()
        urlopen(f"http://web:8080/poll/{random.randint(1, 9)}", timeout=random.choice([1, 20, 20, 20])).close()
every(0.8)(lambda: threading.Thread(target=visit).start())
serve()
END
steady 50
