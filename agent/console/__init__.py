"""The analyst's console: server-rendered pages over the state folder."""
