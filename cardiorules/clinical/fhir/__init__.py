"""FHIR R4: one reader from resources to concepts, used by `$predict`, CDS Hooks and Bulk Data."""
