"""MQTT, behind one adapter."""
