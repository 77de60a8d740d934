apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: intima
spec:
  serviceName: intima
  replicas: 1  # set in kustomization.yaml, as is INTIMA_REPLICAS
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: intima
  template:
    metadata:
      labels:
        app.kubernetes.io/name: intima
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would be variables named INTIMA_...
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch  # else each start opens recordings to the group
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: intima
          image: intima
          args: [serve, --config, /etc/intima/intima.toml]
          env:
            - name: INTIMA_REPLICAS
              value: "1"
            - name: INTIMA_REPLICA
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: INTIMA_ALLOW_HOST
              value: $(INTIMA_REPLICA).intima.intima.svc
          ports:
            - {name: https, containerPort: 8080}
            - {name: results, containerPort: 5556}
          # The first start compiles the engine; the result stays on the data volume.
          startupProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          # The memory shared with the workers is memfd, not /dev/shm: it needs no volume, and
          # this limit covers it.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/intima, readOnly: true}
            - {name: keys, mountPath: /keys/service, readOnly: true}
            - {name: data, mountPath: /var/lib/intima}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: intima}
        - name: keys
          secret: {secretName: intima-keys, defaultMode: 0440}
        - name: scratch
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
