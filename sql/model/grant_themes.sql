-- Ends a migration from format 1: whoever may read or label the topics may do so with the themes.
DO $$
DECLARE
    command text;
BEGIN
    FOR command IN
        SELECT format('GRANT %s %s ON %I TO %s %s', privilege_type, '(' || column_name || ')', new,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                      CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM (VALUES ('topics'::regclass, 'themes'),
                     ('_topics', '_themes'),
                     ('_topic_labels', '_theme_labels')) pairs (old, new),
             LATERAL (SELECT NULL, relacl FROM pg_class WHERE oid = old
                      UNION ALL
                      SELECT quote_ident(attname), attacl FROM pg_attribute
                      WHERE attrelid = old AND attname IN (
                          SELECT attname FROM pg_attribute WHERE attrelid = new::regclass)
                     ) acls (column_name, acl),
             aclexplode(acl)
        WHERE privilege_type IN ('SELECT', 'UPDATE')
    LOOP
        EXECUTE command;
    END LOOP;
END
$$;
