# Lets a test see which workers have a task.
services:
  worker:
    environment:
      CARBONLOAD_VERBOSE: "true"
