apiVersion: v2
name: proctor
description: A sandboxed, shared grader for model-written code.
version: 0.3.0
appVersion: 0.3.0
