#!/usr/bin/env bash
# Spark on Kubernetes starts a pod with the one argument `executor`, and says the rest in variables.
# Any other arguments are a command.
set -euo pipefail
[[ ${1:-} == executor ]] || exec "$@"

java_options=()
for ((n = 0; ; n++)); do
  name=SPARK_JAVA_OPT_$n
  [[ -v $name ]] || break
  java_options+=("${!name}")
done
SPARK_HOME=$(find_spark_home.py)
export SPARK_HOME
exec java "${java_options[@]}" "-Xmx$SPARK_EXECUTOR_MEMORY" -cp "${SPARK_CONF_DIR:-}:$SPARK_HOME/jars/*:${SPARK_CLASSPATH:-}" \
  org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
  --driver-url "$SPARK_DRIVER_URL" --app-id "$SPARK_APPLICATION_ID" --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID" \
  --executor-id "$SPARK_EXECUTOR_ID" --cores "$SPARK_EXECUTOR_CORES" \
  --hostname "$SPARK_EXECUTOR_POD_IP" --podName "$SPARK_EXECUTOR_POD_NAME"
