"""Requests and their replies, as answers show them."""
