# Runs no pass: reads the model and writes it again.
name: none
passes: []
