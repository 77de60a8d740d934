apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: intima
resources: [namespace.yaml, service.yaml, statefulset.yaml]

images:
  - {name: intima, newName: intima, newTag: 0.1.0}

# Change the count here, never with `kubectl scale`: each replica must know it to take its share.
replicas:
  - {name: intima, count: 2}
replacements:
  - source: {kind: StatefulSet, name: intima, fieldPath: spec.replicas}
    targets:
      - select: {kind: StatefulSet, name: intima}
        fieldPaths:
          - spec.template.spec.containers.[name=intima].env.[name=INTIMA_REPLICAS].value

# The map's name holds a hash of the file, so a change to the scanners restarts the replicas.
configMapGenerator:
  - {name: intima, files: [intima.toml]}
