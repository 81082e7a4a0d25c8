"""Reads the script back out of a masked command."""

from feature_spec.text.masking import mask_secrets


def decoded_script(command):
    """What stands between the outermost marks. The closing one may have been cut off."""
    rest = mask_secrets(command).partition("<decoded> ")[2]
    return rest.rpartition(" </decoded>")[0] or rest
