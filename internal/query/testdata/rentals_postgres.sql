-- A rental shop whose code only reads.
CREATE DOMAIN release_year AS int CHECK (VALUE BETWEEN 1901 AND 2155);
CREATE TYPE rating AS ENUM ('G', 'PG');
CREATE TYPE price_range AS RANGE (subtype = float8, subtype_diff = float8mi);
CREATE TABLE film (id int PRIMARY KEY, title text, released release_year, rating rating, rate numeric);
CREATE TABLE copy (id int PRIMARY KEY, film_id int REFERENCES film, load int, cluster text);
CREATE TABLE rental (copy_id int, customer_id int, due date, returned date);
CREATE TABLE payment (customer_id int, amount numeric) PARTITION BY RANGE (customer_id);
CREATE TABLE payment_1 PARTITION OF payment FOR VALUES FROM (0) TO (100);
INSERT INTO film VALUES (1, 'Alpha', 2006, 'G', 2.5), (2, 'Beta', 2007, 'PG', 1);
INSERT INTO copy VALUES (1, 1), (2, 1), (3, 2);
INSERT INTO rental VALUES (1, 7, '2020-01-05', NULL);
INSERT INTO payment VALUES (7, 1);

CREATE FUNCTION append_title(text, text) RETURNS text IMMUTABLE LANGUAGE sql
AS $$ SELECT CASE WHEN $1 IS NULL THEN $2 ELSE $1 || ', ' || $2 END $$;
CREATE AGGREGATE list_titles(text) (SFUNC = append_title, STYPE = text);
CREATE FUNCTION is_in_stock(p_copy int) RETURNS boolean LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
  v_open rental.copy_id%TYPE;
  comment text := 'COPY t TO ''/x''; pg_sleep(1)'; -- dblink_exec('x')
BEGIN
  <<counting>>
  FOR i IN 1..abs(1) LOOP
    SELECT count(*) INTO v_open FROM rental r WHERE r.copy_id = p_copy AND returned IS NULL;
  END LOOP counting;
  PERFORM CASE WHEN true THEN load ELSE load + 1 END, CASE WHEN true THEN cluster END FROM copy;
  IF v_open > 0 THEN RETURN false; ELSE RETURN true; END IF;
EXCEPTION WHEN division_by_zero THEN RAISE NOTICE 'none: %', comment;
END $$;
CREATE FUNCTION list_stock(p_film int, OUT p_copy int) RETURNS SETOF int LANGUAGE sql
AS $$ WITH own AS (SELECT id FROM copy WHERE film_id = $1) SELECT id FROM own WHERE is_in_stock(id) $$;
CREATE FUNCTION get_balance(p_customer int, p_on date DEFAULT current_date) RETURNS numeric SECURITY DEFINER LANGUAGE plpgsql AS $$
DECLARE fees numeric;
BEGIN
  SELECT coalesce(sum(film.rate), 0) INTO fees FROM film, copy, rental
  WHERE film.id = copy.film_id AND copy.id = rental.copy_id AND customer_id = p_customer AND extract(year FROM due) <= extract(year FROM p_on);
  RETURN fees - (SELECT sum(amount) FROM payment WHERE customer_id = p_customer);
END $$;
CREATE FUNCTION factorial_of(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN CASE WHEN n < 2 THEN 1 ELSE n * factorial_of(n - 1) END; END $$;
CREATE FUNCTION label(film) RETURNS text LANGUAGE sql AS $$ SELECT upper($1.title) $$;
CREATE FUNCTION count_rows(name text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE n bigint; BEGIN EXECUTE format('SELECT count(*) FROM %I', name) INTO n; RETURN n; END $$;
CREATE OPERATOR ## (LEFTARG = text, RIGHTARG = text, PROCEDURE = append_title);
CREATE VIEW film_list AS SELECT list_titles(title ORDER BY title) AS titles FROM film WHERE EXISTS (SELECT FROM list_stock(id));
