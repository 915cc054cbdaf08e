"""The protocol of the Sichuan paper, as a study and as an option for the deployed model.

"Prediction Model Construction for Forest and Grassland Fire Occurrence in Sichuan Province and Its Preliminary
Application in Transmission Line Scenarios".
"""
