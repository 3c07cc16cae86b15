-- Run once, when PostgreSQL's volume is new. Neither user can open the other's database.
\getenv ledger_password LEDGER_PASSWORD
\getenv mlflow_password MLFLOW_PASSWORD
CREATE USER ledger PASSWORD :'ledger_password';
CREATE USER mlflow PASSWORD :'mlflow_password';
CREATE DATABASE ledger OWNER ledger;
CREATE DATABASE mlflow OWNER mlflow;
REVOKE ALL ON DATABASE ledger, mlflow FROM PUBLIC;
