apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: noterep
resources: [access.yaml, nightly.yaml]

images:
  - name: noterep
    newName: noterep # where you pushed it
    newTag: cpu

configMapGenerator:
  - name: noterep
    files: [config.yaml, spark.properties]

# The executors run the driver's image.
replacements:
  - source:
      kind: CronJob
      fieldPath: spec.jobTemplate.spec.template.spec.containers.0.image
    targets:
      - select: {kind: CronJob}
        fieldPaths: ["spec.jobTemplate.spec.template.spec.containers.0.env.[name=IMAGE].value"]
