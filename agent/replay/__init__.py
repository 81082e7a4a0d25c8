"""`vedette replay`: finished recordings through the pipeline, or out to a broker."""
