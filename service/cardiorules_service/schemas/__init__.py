"""The schemas that check requests and describe responses.

A schema's docstring is published in the OpenAPI contract, so a remark for readers of the code goes in a comment.
"""
