"""Daily weather, forecasts and CEMS's indices, from services and from files."""
