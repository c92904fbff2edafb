# cause: none: PostgreSQL was restarted for a new setting; rota failed for some seconds, and all has been well for two minutes
# object: none
# wait: 120
postgres; ready
python_service rota DB_PASSWORD=@db-auth/password DB_HOST=postgres REDIS_URL=redis://unused LOG_FORMAT=text TRACEBACKS=yes DB_POOL_SIZE=1 <<'END'
from service import route, serve
from stores import query
route("GET /shifts/")(lambda number: query("SELECT name FROM products WHERE id = %s", number))
serve()
END
ready; traffic http://rota:8080 'GET /shifts/*' 2; steady 20
config postgres "postgresql.conf=$(printf '%s\n' 'max_connections = 40' 'work_mem = 8MB')"
k rollout restart sts postgres; sleep 5; ready
