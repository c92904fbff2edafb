# cause: the worker was recreated with a request of 900Gi of memory, meant as 900Mi, which no node has
# object: deployment/$NS/worker
# words: (?i)schedul|insufficient|no node|memory
postgres; redis; ready
api; PATCH='spec: {strategy: {type: Recreate}}' worker; web; ready
traffic; steady 40
k set resources deploy worker --requests memory=900Gi
expect_event 'FailedScheduling.*Insufficient memory'
