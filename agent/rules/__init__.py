"""From users' files to the rules in force. `loading` is the way in."""
