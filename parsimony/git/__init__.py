"""Turns the difference between two commits into one patch for each language.

git only lists the changed paths and hands over blobs. The patches are written here, so that no attribute, setting or
version of git can hide a file, run a program or change a patch's hash.
"""
