CREATE SCHEMA search;
CREATE TABLE search.parts (name VARCHAR, data BLOB);
COMMENT ON TABLE search.parts IS 'A row is an array of the search index. Its layout may change with any version.';
COMMENT ON COLUMN search.parts.name IS 'Which array it is.';
COMMENT ON COLUMN search.parts.data IS 'The array, in the .npy format.';
