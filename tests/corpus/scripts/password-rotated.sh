# cause: Secret db-auth and the database got a new password; the API and the worker still hold the old one
# object: secret/$NS/db-auth
# words: (?i)secret.*(changed|edited|rotated|newer)|stale|old (value|password)
shop; steady
k patch secret db-auth -p '{"stringData": {"password": "second-password"}}'
sql "ALTER ROLE shop PASSWORD 'second-password'"
sql "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'shop'"
expect_log api 'password authentication failed'
