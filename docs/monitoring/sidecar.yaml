# A JVM with `nmtx serve` beside it. Build the image "nmtx" from sidecar.Dockerfile, and put in your own two images.
apiVersion: v1
kind: Pod
metadata:
  name: app
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9747"
spec:
  shareProcessNamespace: true  # so that the sidecar sees the JVM
  securityContext:             # a tracked process answers only its own user, or root
    runAsUser: 1000
    runAsGroup: 1000
  volumes:
    - {name: nmtx, emptyDir: {}}
  initContainers:
    - name: copy-nmtx
      image: nmtx
      command: [cp, /opt/nmtx/lib/libnmtx.so, /nmtx/]
      volumeMounts:
        - {name: nmtx, mountPath: /nmtx}
  containers:
    - name: app
      image: your-app
      env:
        # This tracks each JVM in the container. If the image preloads an allocator, name that first: A.so:B.so
        - name: LD_PRELOAD
          value: /nmtx/libnmtx.so
        # The recording outlives an OOM kill: kubectl exec app -c nmtx -- nmtx /nmtx diagnose
        - name: NMTX_OPTIONS
          value: -XX:NMTRecordFile=/nmtx/app-%p.nmtx
      volumeMounts:
        - {name: nmtx, mountPath: /nmtx}
    - name: nmtx
      image: nmtx
      # Other pods may read only /metrics.
      command: [nmtx, serve, "listen=0.0.0.0:9747"]
      ports:
        - {name: metrics, containerPort: 9747}
      securityContext:
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
      volumeMounts:
        - {name: nmtx, mountPath: /nmtx, readOnly: true}
