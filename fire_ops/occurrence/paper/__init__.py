"""The protocol of the Sichuan paper, as a study and as an option for the deployed model.

"Prediction Model Construction for Forest and Grassland Fire Occurrence in Sichuan Province and Its Preliminary
Application in Transmission Line Scenarios".
"""

# By name, because torch and XGBoost take seconds to import.
LEARNERS = {
    "random_forest": "fire_ops.occurrence.paper.forest:RandomForest",
    "lightgbm": "fire_ops.occurrence.paper.lightgbm_trees:LightGBM",
    "xgboost": "fire_ops.occurrence.paper.xgboost_trees:XGBoost",
    "dnn": "fire_ops.occurrence.paper.network:Network",
}
