# cause: Service api was edited to send to port 8000, where nothing listens; nginx answers 502
# object: service/$NS/api
# words: (?i)(\b|target)port
shop; steady
k patch service api --type json -p '[{"op": "replace", "path": "/spec/ports/0/targetPort", "value": 8000}]'
expect_log web 'Connection refused'
