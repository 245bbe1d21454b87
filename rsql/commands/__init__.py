"""One file for each command: its function, its result, its wording and its picture.

classes, curves, learning, searches and witnesses are not commands, but what several of them share.
"""
