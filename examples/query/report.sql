-- margay query --data examples/query examples/query/report.sql

create view takings as
  select *, cast(price as decimal(8, 2)) * count as amount from sales where price is not null;

-- Each country's sales, month by month, with those that have none.
select country, extract(month from day) as month, coalesce(sum(amount), 0) as total, count(distinct item) as items
from cities left join takings on seller = city and day < date '2025-01-01' + interval '1 year'
group by 1, 2
order by total desc, country;

-- Sales above the average for their item, to a city that also sells.
select day, upper(item) || case when count > 50 then ' (bulk)' else '' end as what
from takings t
where amount > (select avg(amount) from takings where item = t.item)
  and exists (select * from sales where seller = t.buyer and item not like '%late')
order by day limit 5;

-- The cities that goods from Turin cannot reach.
with recursive reached(city) as (
  values ('Turin') union select buyer from sales join reached on seller = city)
select city from cities except select city from reached;
