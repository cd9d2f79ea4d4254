-- Runs one query and prints the output that decoder.go describes. script.go
-- fills in the braces, and drops indentation, blank lines and comment lines.
-- Packages are named with SYS, so that nothing in the current schema shadows them.
DECLARE
  max_rows CONSTANT NUMBER := {rows};
  max_bytes CONSTANT NUMBER := {bytes};
  max_cell_bytes CONSTANT NUMBER := {cell};
  plan_only CONSTANT BOOLEAN := {plan};
  include_types CONSTANT BOOLEAN := {types};
  use_iso_dates CONSTANT BOOLEAN := {iso_dates};
  deadline CONSTANT TIMESTAMP WITH TIME ZONE := SYSTIMESTAMP + NUMTODSINTERVAL({seconds}, 'SECOND');
  day_format CONSTANT VARCHAR2(30) := 'SYYYY-MM-DD HH24:MI:SS';
  -- Values are formatted with explicit parameters, so that the session's stay the application's.
  gregorian CONSTANT VARCHAR2(30) := 'NLS_CALENDAR = GREGORIAN';

  precondition_text CLOB;
  fingerprint_text CLOB;
  query_text CLOB;
  handle INTEGER;
  column_count INTEGER;
  described SYS.DBMS_SQL.DESC_TAB3;
  error_offset INTEGER := 0;
  error_text VARCHAR2(4000);
  bytes_kept NUMBER := 0;
  output_lines SYS.DBMS_SQL.VARCHAR2A;
  open_line VARCHAR2(4000);

  a_text VARCHAR2(32767);
  a_national NVARCHAR2(16383);
  a_number NUMBER;
  a_date DATE;
  a_stamp TIMESTAMP(9);
  a_zoned TIMESTAMP(9) WITH TIME ZONE;
  a_local TIMESTAMP(9) WITH LOCAL TIME ZONE;
  a_raw RAW(32767);
  a_blob BLOB;
  a_clob CLOB;
  a_nclob NCLOB;
  an_xml SYS.XMLTYPE;

  FUNCTION encode_utf8(chars VARCHAR2 CHARACTER SET ANY_CS) RETURN RAW IS
  BEGIN
    RETURN SYS.UTL_I18N.STRING_TO_RAW(chars, 'AL32UTF8');
  END;

  -- A character that the database lacks would be replaced, perhaps by a quote,
  -- and the statement would no longer be the one that was checked.
  PROCEDURE append_hex(target IN OUT NOCOPY CLOB, digits VARCHAR2) IS
    piece VARCHAR2(4000) := SYS.UTL_I18N.RAW_TO_CHAR(HEXTORAW(digits), 'AL32UTF8');
  BEGIN
    IF piece IS NULL OR encode_utf8(piece) <> HEXTORAW(digits) THEN
      RAISE_APPLICATION_ERROR(-20999, 'the query has a character that this database''s character set lacks: write it with UNISTR');
    END IF;
    target := target || piece;
  END;

  -- The caller has timed out by then, but may not have been able to cancel the call.
  PROCEDURE check_deadline IS
  BEGIN
    IF SYSTIMESTAMP > deadline THEN
      RAISE TIMEOUT_ON_RESOURCE;
    END IF;
  END;

  PROCEDURE put(word VARCHAR2) IS
  BEGIN
    IF LENGTH(open_line) + LENGTH(word) > 2000 THEN
      output_lines(output_lines.COUNT + 1) := open_line;
      open_line := NULL;
    END IF;
    open_line := open_line || word || ',';
  END;

  PROCEDURE put_bytes(octets RAW, amount NUMBER DEFAULT NULL) IS
    prefix_bytes NUMBER := COALESCE(amount, SYS.UTL_RAW.LENGTH(octets), 0);
    byte_offset NUMBER := 0;
  BEGIN
    WHILE byte_offset < prefix_bytes LOOP
      put('x' || RAWTOHEX(SYS.UTL_RAW.SUBSTR(octets, byte_offset + 1, LEAST(900, prefix_bytes - byte_offset))));
      byte_offset := byte_offset + 900;
    END LOOP;
  END;

  PROCEDURE end_cell(tag VARCHAR2, byte_count NUMBER) IS
  BEGIN
    put(tag || TO_CHAR(byte_count));
    bytes_kept := bytes_kept + LEAST(NVL(byte_count, 0), max_cell_bytes) + 1;
  END;

  PROCEDURE put_raw(tag VARCHAR2, octets RAW) IS
  BEGIN
    IF octets IS NULL THEN
      end_cell('N', NULL);
      RETURN;
    END IF;
    put_bytes(octets, LEAST(SYS.UTL_RAW.LENGTH(octets), max_cell_bytes));
    end_cell(tag, SYS.UTL_RAW.LENGTH(octets));
  END;

  -- Hardened databases revoke DBMS_LOB. Called dynamically, it is needed only for a BLOB.
  PROCEDURE put_blob(octets BLOB) IS
    prefix_bytes NUMBER;
    byte_offset NUMBER := 0;
  BEGIN
    IF octets IS NULL THEN
      end_cell('N', NULL);
      RETURN;
    END IF;
    prefix_bytes := LEAST(LENGTH(octets), max_cell_bytes);
    WHILE byte_offset < prefix_bytes LOOP
      EXECUTE IMMEDIATE 'BEGIN :piece := SYS.DBMS_LOB.SUBSTR(:octets, :amount, :position); END;'
        USING OUT a_raw, IN octets, IN LEAST(18000, prefix_bytes - byte_offset), IN byte_offset + 1;
      put_bytes(a_raw);
      byte_offset := byte_offset + 18000;
    END LOOP;
    end_cell('B', LENGTH(octets));
  END;

  -- A CLOB is indexed by UTF-16 code unit. Reading half of a pair can raise an error.
  FUNCTION starts_surrogate_pair(chars CLOB CHARACTER SET ANY_CS, position NUMBER) RETURN BOOLEAN IS
    units VARCHAR2(32) CHARACTER SET chars%CHARSET;
  BEGIN
    units := SUBSTR(chars, position, 2);
    RETURN RAWTOHEX(encode_utf8(units)) LIKE 'F_______';
  EXCEPTION WHEN OTHERS THEN
    RETURN FALSE;
  END;

  -- It is read to its end, to count its bytes in UTF-8.
  PROCEDURE put_clob(chars CLOB CHARACTER SET ANY_CS) IS
    piece VARCHAR2(32767) CHARACTER SET chars%CHARSET;
    unit_count NUMBER := LENGTH(chars);
    position NUMBER := 1;
    amount NUMBER;
    byte_count NUMBER := 0;
  BEGIN
    IF chars IS NULL THEN
      end_cell('N', NULL);
      RETURN;
    END IF;
    WHILE position <= unit_count LOOP
      check_deadline;
      amount := 4000;
      IF position + amount <= unit_count AND starts_surrogate_pair(chars, position + amount - 1) THEN
        amount := amount + 1;
      END IF;
      piece := SUBSTR(chars, position, amount);
      a_raw := encode_utf8(piece);
      put_bytes(a_raw, LEAST(SYS.UTL_RAW.LENGTH(a_raw), max_cell_bytes - byte_count));
      byte_count := byte_count + SYS.UTL_RAW.LENGTH(a_raw);
      position := position + amount;
    END LOOP;
    end_cell('T', byte_count);
  END;

  PROCEDURE put_text(chars VARCHAR2 CHARACTER SET ANY_CS) IS
  BEGIN
    -- As UTF-8, more than this may not fit in a RAW.
    IF LENGTH(chars) > 8000 THEN
      put_clob(TO_NCLOB(chars));
    ELSE
      put_raw('T', encode_utf8(chars));
    END IF;
  END;

  PROCEDURE put_long(column_index INTEGER) IS
    chars CLOB;
    char_offset INTEGER := 0;
    piece_length INTEGER;
  BEGIN
    LOOP
      SYS.DBMS_SQL.COLUMN_VALUE_LONG(handle, column_index, 8000, char_offset, a_text, piece_length);
      EXIT WHEN NVL(piece_length, 0) = 0;
      chars := chars || a_text;
      char_offset := char_offset + piece_length;
    END LOOP;
    put_clob(chars);
  END;

  -- TM9 keeps every digit, but writes no zero before the point.
  FUNCTION format_number(amount NUMBER) RETURN VARCHAR2 IS
    digits VARCHAR2(100) := TO_CHAR(amount, 'TM9', 'NLS_NUMERIC_CHARACTERS = ''.,''');
  BEGIN
    IF digits LIKE '.%' OR digits LIKE '-.%' THEN
      RETURN REPLACE(digits, '.', '0.');
    END IF;
    RETURN digits;
  END;

  FUNCTION trim_fraction(timestamp_text VARCHAR2) RETURN VARCHAR2 IS
  BEGIN
    RETURN LTRIM(RTRIM(RTRIM(timestamp_text, '0'), '.'));
  END;

  FUNCTION format_zoned RETURN VARCHAR2 IS
  BEGIN
    RETURN trim_fraction(TO_CHAR(a_zoned, day_format || '.FF9', gregorian)) || TO_CHAR(a_zoned, 'TZH:TZM');
  END;

  -- Names the variable that a column is fetched into.
  FUNCTION get_fetch_kind(column_index INTEGER) RETURN VARCHAR2 IS
    type_code INTEGER := described(column_index).col_type;
    is_national BOOLEAN := described(column_index).col_charsetform = 2;
  BEGIN
    RETURN CASE
      WHEN type_code IN (1, 96) AND is_national THEN 'national'
      -- VARCHAR2, CHAR, ROWID, intervals and BOOLEAN.
      WHEN type_code IN (1, 96, 11, 69, 208, 182, 183, 252) THEN 'text'
      WHEN type_code IN (100, 101) THEN 'float'
      WHEN type_code = 2 THEN 'number'
      WHEN type_code = 12 THEN 'date'
      WHEN type_code = 180 THEN 'stamp'
      WHEN type_code = 181 THEN 'zoned'
      WHEN type_code = 231 THEN 'local'
      WHEN type_code = 23 THEN 'raw'
      WHEN type_code = 113 THEN 'blob'
      WHEN type_code = 112 AND is_national THEN 'nclob'
      -- CLOB, JSON and VECTOR.
      WHEN type_code IN (112, 119, 127) THEN 'clob'
      WHEN type_code = 8 THEN 'long'
      WHEN described(column_index).col_type_name = 'XMLTYPE' THEN 'xml'
      ELSE 'unreadable'
    END;
  END;

  FUNCTION get_type_name(column_index INTEGER) RETURN VARCHAR2 IS
    item SYS.DBMS_SQL.DESC_REC3 := described(column_index);
    prefix VARCHAR2(1) := CASE item.col_charsetform WHEN 2 THEN 'N' END;
  BEGIN
    RETURN CASE item.col_type
      WHEN 1 THEN prefix || 'VARCHAR2' WHEN 96 THEN prefix || 'CHAR' WHEN 112 THEN prefix || 'CLOB' WHEN 8 THEN 'LONG'
      WHEN 2 THEN 'NUMBER' || CASE WHEN item.col_precision > 0 AND item.col_scale <> -127 THEN '(' || item.col_precision || ',' || item.col_scale || ')' END
      WHEN 100 THEN 'BINARY_FLOAT' WHEN 101 THEN 'BINARY_DOUBLE' WHEN 252 THEN 'BOOLEAN'
      WHEN 12 THEN 'DATE' WHEN 180 THEN 'TIMESTAMP' WHEN 181 THEN 'TIMESTAMP WITH TIME ZONE' WHEN 231 THEN 'TIMESTAMP WITH LOCAL TIME ZONE'
      WHEN 182 THEN 'INTERVAL YEAR TO MONTH' WHEN 183 THEN 'INTERVAL DAY TO SECOND'
      WHEN 23 THEN 'RAW' WHEN 24 THEN 'LONG RAW' WHEN 113 THEN 'BLOB' WHEN 114 THEN 'BFILE'
      WHEN 11 THEN 'ROWID' WHEN 69 THEN 'ROWID' WHEN 208 THEN 'UROWID' WHEN 102 THEN 'CURSOR' WHEN 119 THEN 'JSON' WHEN 127 THEN 'VECTOR'
      ELSE NVL(item.col_type_name, 'TYPE ' || item.col_type)
    END;
  END;

  PROCEDURE declare_column(column_index INTEGER) IS
  BEGIN
    CASE get_fetch_kind(column_index)
      WHEN 'text' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_text, 32767);
      WHEN 'float' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_text, 100);
      WHEN 'national' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_national, GREATEST(described(column_index).col_max_len, 1));
      WHEN 'number' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_number);
      WHEN 'date' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_date);
      WHEN 'stamp' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_stamp);
      WHEN 'zoned' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_zoned);
      WHEN 'local' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_local);
      WHEN 'raw' THEN SYS.DBMS_SQL.DEFINE_COLUMN_RAW(handle, column_index, a_raw, 32767);
      WHEN 'blob' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_blob);
      WHEN 'clob' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_clob);
      WHEN 'nclob' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, a_nclob);
      WHEN 'long' THEN SYS.DBMS_SQL.DEFINE_COLUMN_LONG(handle, column_index);
      WHEN 'xml' THEN SYS.DBMS_SQL.DEFINE_COLUMN(handle, column_index, an_xml);
      -- A column that is not defined is not fetched.
      WHEN 'unreadable' THEN NULL;
    END CASE;
  END;

  PROCEDURE put_cell(column_index INTEGER) IS
  BEGIN
    CASE get_fetch_kind(column_index)
      WHEN 'text' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_text); put_text(a_text);
      WHEN 'float' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_text); put_text(REPLACE(a_text, ',', '.'));
      WHEN 'national' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_national); put_text(a_national);
      WHEN 'number' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_number); put_text(format_number(a_number));
      WHEN 'date' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_date); put_text(LTRIM(TO_CHAR(a_date, day_format, gregorian)));
      WHEN 'stamp' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_stamp); put_text(trim_fraction(TO_CHAR(a_stamp, day_format || '.FF9', gregorian)));
      WHEN 'zoned' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_zoned); put_text(format_zoned);
      WHEN 'local' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_local); a_zoned := a_local; put_text(format_zoned);
      WHEN 'raw' THEN SYS.DBMS_SQL.COLUMN_VALUE_RAW(handle, column_index, a_raw); put_raw('B', a_raw);
      WHEN 'blob' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_blob); put_blob(a_blob);
      WHEN 'clob' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_clob); put_clob(a_clob);
      WHEN 'nclob' THEN SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, a_nclob); put_clob(a_nclob);
      WHEN 'long' THEN put_long(column_index);
      WHEN 'xml' THEN
        SYS.DBMS_SQL.COLUMN_VALUE(handle, column_index, an_xml);
        IF an_xml IS NULL THEN end_cell('N', NULL); ELSE put_clob(an_xml.GETCLOBVAL()); END IF;
      WHEN 'unreadable' THEN put('U');
    END CASE;
  END;

  PROCEDURE put_result IS
    fetched NUMBER := 0;
    ignored INTEGER;
  BEGIN
    SYS.DBMS_SQL.DESCRIBE_COLUMNS3(handle, column_count, described);
    FOR column_index IN 1 .. column_count LOOP
      declare_column(column_index);
      put_bytes(encode_utf8(described(column_index).col_name));
      put('C');
      IF include_types OR get_fetch_kind(column_index) = 'unreadable' THEN
        put_bytes(encode_utf8(get_type_name(column_index)));
        put('Y');
      END IF;
    END LOOP;
    ignored := SYS.DBMS_SQL.EXECUTE(handle);
    WHILE SYS.DBMS_SQL.FETCH_ROWS(handle) > 0 LOOP
      IF fetched >= max_rows OR bytes_kept >= max_bytes THEN
        put('M');
        EXIT;
      END IF;
      check_deadline;
      fetched := fetched + 1;
      put('R');
      FOR column_index IN 1 .. column_count LOOP
        put_cell(column_index);
      END LOOP;
    END LOOP;
  END;

  -- PARSE would run DDL, so script.go lets only queries through.
  PROCEDURE parse_query IS
  BEGIN
    SYS.DBMS_SQL.PARSE(handle, query_text, SYS.DBMS_SQL.NATIVE);
  EXCEPTION WHEN OTHERS THEN
    error_offset := NVL(SYS.DBMS_SQL.LAST_ERROR_POSITION, 0);
    RAISE;
  END;

  -- PLAN_TABLE$ is temporary and private, whereas PLAN_TABLE may be the schema's own table.
  PROCEDURE explain_query IS
  BEGIN
    query_text := 'EXPLAIN PLAN SET STATEMENT_ID = ''dbcli-mcp'' INTO SYS.PLAN_TABLE$ FOR ' || query_text;
    EXECUTE IMMEDIATE query_text;
    SYS.DBMS_SQL.PARSE(handle, 'SELECT * FROM TABLE(SYS.DBMS_XPLAN.DISPLAY(''SYS.PLAN_TABLE$'', ''dbcli-mcp'', ''TYPICAL''))', SYS.DBMS_SQL.NATIVE);
  END;

BEGIN
  -- What the query's own functions print is dropped.
  SYS.DBMS_OUTPUT.DISABLE;
  BEGIN
    ROLLBACK;
    -- A read-only transaction refuses EXPLAIN PLAN, which writes the plan to a table.
    IF NOT plan_only THEN
      SET TRANSACTION READ ONLY;
    END IF;
    {precondition}
    IF precondition_text IS NOT NULL THEN
      EXECUTE IMMEDIATE precondition_text INTO a_number;
      IF a_number = 0 THEN
        RAISE_APPLICATION_ERROR(-20998, 'precondition');
      END IF;
    END IF;
    {fingerprint}
    IF fingerprint_text IS NOT NULL THEN
      EXECUTE IMMEDIATE fingerprint_text INTO a_text;
      put_bytes(encode_utf8(a_text));
      put('P');
    END IF;
    -- The session is not used again after this.
    IF use_iso_dates THEN
      EXECUTE IMMEDIATE 'ALTER SESSION SET NLS_DATE_FORMAT = ''YYYY-MM-DD HH24:MI:SS'' NLS_TIMESTAMP_FORMAT = ''YYYY-MM-DD HH24:MI:SS.FF'' NLS_TIMESTAMP_TZ_FORMAT = ''YYYY-MM-DD HH24:MI:SS.FF''';
    END IF;
    {query}
    handle := SYS.DBMS_SQL.OPEN_CURSOR;
    parse_query;
    IF plan_only THEN
      explain_query;
    END IF;
    put_result;
  EXCEPTION WHEN OTHERS THEN
    error_text := SQLERRM;
    put('F');
    put_bytes(encode_utf8(error_text));
    put('E' || TO_CHAR(error_offset));
  END;
  ROLLBACK;
  IF handle IS NOT NULL THEN
    SYS.DBMS_SQL.CLOSE_CURSOR(handle);
  END IF;

  SYS.DBMS_OUTPUT.DISABLE;
  SYS.DBMS_OUTPUT.ENABLE(NULL);
  FOR line_index IN 1 .. output_lines.COUNT LOOP
    SYS.DBMS_OUTPUT.PUT_LINE('~' || output_lines(line_index));
  END LOOP;
  SYS.DBMS_OUTPUT.PUT_LINE('~' || open_line || 'Z' || TO_CHAR(output_lines.COUNT + 1) || ',');
END;
