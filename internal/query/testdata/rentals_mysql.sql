-- A rental shop whose code only reads, and then code with side effects.
CREATE TABLE film (id int PRIMARY KEY, title varchar(20), rate decimal(4,2));
CREATE TABLE copy (id int PRIMARY KEY, film_id int);
CREATE TABLE rental (copy_id int, due date, returned date);
INSERT INTO film VALUES (1, 'Alpha', 2.5), (2, 'Beta', 1);
INSERT INTO copy VALUES (1, 1), (2, 1), (3, 2);
INSERT INTO rental VALUES (1, '2020-01-05', NULL);
DELIMITER //
CREATE FUNCTION is_in_stock(p_copy int) RETURNS boolean READS SQL DATA
BEGIN
  DECLARE v_open, v_unused int;
  DECLARE v_note varchar(40) CHARACTER SET utf8mb4 DEFAULT 'it''s \' SET GLOBAL x; sleep(1)'; # KILL 1
  DECLARE EXIT HANDLER FOR NOT FOUND SET v_open = 0, v_unused = 1;
  SELECT MIN(id), MAX(id) FROM copy INTO v_open, v_unused;
  SELECT COUNT(*) INTO v_open FROM copy LEFT JOIN rental r ON (r.copy_id = copy.id) WHERE copy_id = p_copy AND returned IS NULL;
  IF (v_open < 0) THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'negative', MYSQL_ERRNO = 1001; END IF;
  SET @last_copy = p_copy, p_copy := IF(v_open > 0, 0, 1);
  RETURN p_copy;
END//
CREATE PROCEDURE count_stock(IN p_film int, OUT p_count int) READS SQL DATA
  SELECT COUNT(*) FROM copy WHERE film_id = p_film AND is_in_stock(id) INTO p_count//
CREATE FUNCTION get_stock(p_film int) RETURNS int READS SQL DATA
BEGIN
  DECLARE n decimal(5,2);
  counting: LOOP CALL count_stock(p_film, n); LEAVE counting; END LOOP;
  RETURN n;
END//
CREATE FUNCTION double_of(n int) RETURNS int DETERMINISTIC SQL SECURITY INVOKER RETURN n * 2//
CREATE VIEW film_list AS SELECT GROUP_CONCAT(CONCAT(UCASE(LEFT(f.title, 1)), '''\\') ORDER BY f.id SEPARATOR ', ') AS titles
  FROM film f LEFT JOIN rental r ON EXTRACT(YEAR FROM r.due) = 2020 WHERE TRIM(BOTH 'x' FROM f.title) <> ''//
CREATE VIEW stock AS SELECT get_stock(id) AS n FROM film WHERE id = 1//

CREATE FUNCTION set_global() RETURNS int DETERMINISTIC BEGIN SET GLOBAL max_connections = 99; RETURN 1; END//
CREATE FUNCTION set_second() RETURNS int DETERMINISTIC BEGIN DECLARE n int; SET n = LENGTH('\''), @@global.max_connections = 99; RETURN LENGTH('\''); END//
CREATE FUNCTION set_session() RETURNS int DETERMINISTIC BEGIN SET time_zone = '+09:00'; RETURN 1; END//
CREATE PROCEDURE kill_session() KILL 999999//
CREATE FUNCTION call_kill() RETURNS int DETERMINISTIC BEGIN CALL kill_session; RETURN 1; END//
CREATE FUNCTION write_file() RETURNS int DETERMINISTIC BEGIN SELECT 1 INTO OUTFILE '/dev/null'; RETURN 1; END//
CREATE FUNCTION take_lock() RETURNS int DETERMINISTIC RETURN GET_LOCK('a', 0)//
CREATE FUNCTION `count`(n int) RETURNS int DETERMINISTIC RETURN set_global()//
CREATE FUNCTION call_spaced() RETURNS int DETERMINISTIC RETURN `count`(1)//
CREATE VIEW setter AS SELECT set_global() AS n//
CREATE VIEW outer_view AS SELECT n FROM film, setter//
CREATE VIEW server_file AS SELECT LOAD_FILE('/dev/null') AS content//
CREATE FUNCTION read_view() RETURNS int DETERMINISTIC RETURN (SELECT 1 FROM film USE INDEX FOR ORDER BY (PRIMARY), (setter) LIMIT 1)//
CREATE VIEW sys.added AS SELECT app.set_global() AS n//
CREATE VIEW over_added AS SELECT n FROM sys.added//
CREATE FUNCTION set_after_block() RETURNS int DETERMINISTIC BEGIN BEGIN DECLARE time_zone int; END; SET time_zone = '+09:00'; RETURN 1; END//
SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'//
CREATE FUNCTION other_mode() RETURNS int DETERMINISTIC RETURN LENGTH('\') + "set_global"() + LENGTH('\')//
