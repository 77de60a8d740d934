apiVersion: v1
kind: Namespace
metadata:
  name: intima
  labels:
    pod-security.kubernetes.io/enforce: restricted
