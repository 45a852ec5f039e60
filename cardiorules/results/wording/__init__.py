"""Results in plain sentences, for the report, the terminal and cards alike.

All of it reads rule sets and rules as the API gives them with `words=true`, and none of it imports the engine. The
sentences are plain text with users' own names in them, which a page or a card must escape.
"""
