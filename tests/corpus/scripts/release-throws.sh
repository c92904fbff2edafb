# cause: pricing 1.1.0 looks its rate up under the wrong key, and answers every quote with a NullPointerException
# object: deployment/$NS/pricing
# words: (?i)rollout|revision|release|NullPointer
pricing; postgres; redis; ready
api PRICING_URL=http://pricing:8080; web; ready
traffic http://web:8080 'GET /orders,POST /orders' 2; steady
release pricing 1.1.0 's/setting\("CURRENCY", "EUR"\)/&.toLowerCase()/'
ready
expect_log pricing NullPointerException
