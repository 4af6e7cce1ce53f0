"""Finds weights, picks the device, runs a network and tiles big pictures."""
