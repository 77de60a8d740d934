# Headless: a replica has its own streams, so each is reached by name, as intima-0.intima.intima.svc.
apiVersion: v1
kind: Service
metadata:
  name: intima
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # so that Prometheus sees a replica that is not ready
  selector:
    app.kubernetes.io/name: intima
  ports:
    - {name: https, port: 8080}
    - {name: results, port: 5556}
