# Needs your image, and the Secret "qualm" with what configure.sh writes; see docs/install.md.
apiVersion: v1
kind: Service
metadata:
  name: qualm
  labels: {app.kubernetes.io/name: qualm}
spec:
  selector: {app.kubernetes.io/name: qualm}
  # One stopped project makes the only pod unready, which must not cut off the other projects.
  # Remove this if you run several replicas with --redis.url.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 9783, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: qualm
  labels: {app.kubernetes.io/name: qualm}
spec:
  serviceName: qualm
  # A second replica would have a store of its own, and judge only its share of the results.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: qualm}
  template:
    metadata:
      labels: {app.kubernetes.io/name: qualm}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 9783
        runAsGroup: 9783
        fsGroup: 9783
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: qualm
          # Put yours here. A bare "qualm" would pull whatever a public registry has by that name.
          image: localhost/qualm:dev
          args:
            - serve
            - --config.file=/etc/qualm/qualm.yml
            - --storage.path=/var/lib/qualm/data
            - --storage.retention.size=8GB # below the size of the volume
            - --web.listen-address=:9783
            - --web.external-url=http://localhost:9783 # for the links in alerts: your Ingress, if you add one
          ports:
            - {name: http, containerPort: 9783}
          startupProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/qualm, readOnly: true}
            - {name: store, mountPath: /var/lib/qualm}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          secret: {secretName: qualm}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: store}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
