# The job's own pod is Spark's driver, so its log and exit code are noterep's, and its executors end with it.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 5 # enough waits for the lease of a killed job to lapse
      activeDeadlineSeconds: 79200
      template:
        spec:
          serviceAccountName: driver
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: driver
              image: noterep
              args:
                - spark-submit
                - --properties-file=/etc/noterep/spark.properties
                - --conf=spark.driver.host=$(POD_IP)
                - --conf=spark.kubernetes.driver.pod.name=$(POD_NAME)
                - --conf=spark.kubernetes.namespace=$(NAMESPACE)
                - --conf=spark.kubernetes.container.image=$(IMAGE)
                - /opt/noterep/jobs/$(COMMAND).py
                - /etc/noterep/config.yaml
              env:
                - {name: COMMAND, value: refresh}
                - {name: IMAGE, value: noterep}
                - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
                - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
              envFrom:
                - secretRef: {name: s3} # the AWS_ variables; noterep hands them to its tasks
              resources:
                requests: {cpu: "4", memory: 16Gi, ephemeral-storage: 10Gi}
                limits: {memory: 16Gi}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: config, mountPath: /etc/noterep, readOnly: true}
          volumes:
            - name: config
              configMap: {name: noterep}
