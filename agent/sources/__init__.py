"""Where telemetry comes from: watched folders and MQTT."""
