# cause: none: a good release, a harmless ConfigMap edit, scaling, a deleted pod, and a Job that passes on its second try; a request or two may be lost
# object: none
# wait: 75
pricing; shop PRICING_URL=http://pricing:8080; steady 20
k apply -f - <<'END'
apiVersion: batch/v1
kind: Job
metadata: {name: export}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      volumes: [{name: work, emptyDir: {}}]
      containers:
        - name: export
          image: lab.test/busybox:1
          command: [sh, -c, "test -e /work/tried || { touch /work/tried; wget http://reports.example/upload; exit 1; }"]
          volumeMounts: [{name: work, mountPath: /work}]
END
release api 1.0.1 's/LIMIT 5/LIMIT 6/'; ready
config pricing DISCOUNT_PERCENT=10; refresh pricing
k scale deploy api --replicas 3
k delete pod -l app=worker; ready
k wait job/export --for condition=Complete --timeout=240s
